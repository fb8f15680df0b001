/* An interpreter that attaches its expression tree, so that time is charged to the expressions of
 * the program that it runs, and not to its own `evaluate`.
 *
 *   cc -g -O2 interpreter.c $(weftline config --cflags --libs) -lm
 *   weftline run -- ./a.out && weftline summary && weftline export --to dot | dot -Tsvg >tree.svg
 */
#include <math.h>
#include <stdio.h>
#include <weftline.h>

enum { POINTS = 200, TERMS = 20000 };

struct expression {
    const char *text;
    struct expression *left, *right;
    uint32_t node;
};

static void attach(struct expression *expression, uint32_t parent, uint64_t place) {
    if (expression == NULL)
        return;
    expression->node = weftline_node(expression->text, parent, place);
    attach(expression->left, expression->node, 0);
    attach(expression->right, expression->node, 1);
}

static double zeta(double x) {
    double sum = 0;
    for (int n = 1; n <= TERMS; n++)
        sum += pow(n, -x);
    return sum;
}

static double evaluate(const struct expression *expression, double x) {
    weftline_enter(expression->node);
    double left = expression->left ? evaluate(expression->left, x) : x;
    double right = expression->right ? evaluate(expression->right, x) : x;
    double value = left;
    if (expression->text[0] == '+')
        value = left + right;
    else if (expression->text[0] == '*')
        value = left * right;
    else if (expression->text[0] == 'z')
        value = zeta(left);
    weftline_leave(expression->node);
    return value;
}

int main(void) {
    /* x * x + zeta(x) */
    struct expression x[3] = {{.text = "x"}, {.text = "x"}, {.text = "x"}};
    struct expression square = {.text = "*", .left = &x[0], .right = &x[1]};
    struct expression call = {.text = "zeta", .left = &x[2]};
    struct expression root = {.text = "+", .left = &square, .right = &call};
    attach(&root, 0, 0);
    double sum = 0;
    for (int point = 0; point < POINTS; point++)
        sum += evaluate(&root, 2 + point / 100.0);
    printf("%.3f\n", sum);
    return 0;
}
