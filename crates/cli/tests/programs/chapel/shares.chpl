// Work in known shares, and remote reads and writes of known sizes. Tests find lines by their comments.
use BlockDist, VisualDebug;

config const debug = "", unit = 20000000;

record Particle {
  var position, speed: real;
}

proc slow(x: real, units: int) {
  var y = x;
  for 1..units * unit do y = y * 0.999999 + 0.5;
  return y;
}

const Space = {1..4};
const Spread = Space dmapped Block(Space);
var Heat: [Spread] real;
var Table: [1..1000] int;
var Marks: [1..500] real;

proc main() {
  var Cells: [1..8] real;
  var p: Particle;
  if debug != "" then startVdebug(debug);
  for i in 1..8 do Cells[i] = slow(i, 1);
  p.speed = slow(1, 4);
  forall i in Spread do Heat[i] = slow(i, 1);
  if debug != "" then tagVdebug("remote part");
  on Locales[numLocales - 1] { // on
    var sum = 0;
    for i in 1..1000 do sum += Table[i]; // gets
    for i in 1..500 do Marks[i] = i; // puts
    writeln(sum);
  }
  coforall t in 1..2 do Table[t] = slow(t, 2): int; // coforall
  if debug != "" then stopVdebug();
  writeln(Cells[1] + p.speed + Heat[4] + Marks[500] > 0);
}
