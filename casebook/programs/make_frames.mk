# A shell loop in one recipe hides the frames from `make -j`. The target `rules` has a rule for each.
frames := 1 2 3 4 5 6 7 8

loop: title credits
	for frame in $(frames); do ./make_frames $$frame; done

rules: title credits $(frames)

title credits $(frames):
	./make_frames $@
