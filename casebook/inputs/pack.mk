# Compresses files in the order of the list. The large one is last, unless FIRST names it.
all: $(addsuffix .pack,$(FIRST) $(wildcard pieces/*) large.txt)

%.pack:
	gzip -9 -c $* >/dev/null
