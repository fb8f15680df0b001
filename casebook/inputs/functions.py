"""Prints a C program with many functions, for the compiler to optimise at link time."""

COUNT = 48

for index in range(COUNT):
    print(f"__attribute__((noinline)) void f{index}(double *a, int n) {{")
    for loop in range(4):
        print(
            f"for (int i = {loop}; i < n; i++) a[i] = a[i + {loop}] * {index + loop}.5 + i;"
        )
    print("}")
print("double a[999]; int main(int n, char **v) {")
for index in range(COUNT):
    print(f"f{index}(a, n);")
print("return a[0] > 1; }")
