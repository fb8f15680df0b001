#!/usr/bin/env bash
# Makes water.tpr: a slab of water that fills half of its box along x.
set -euo pipefail
export GMX_MAXBACKUP=-1

cat >water.top <<END
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spc.itp"
[ system ]
Water
[ molecules ]
END
cat >water.mdp <<END
nsteps = 300
dt = 0.001
coulombtype = reaction-field
rcoulomb = 1.2
rvdw = 1.2
END
gmx solvate -cs spc216.gro -box 4 5 5 -o water.gro -p water.top
gmx editconf -f water.gro -box 9 5 5 -center 2.25 2.5 2.5 -o slab.gro
gmx grompp -f water.mdp -c slab.gro -p water.top -o water.tpr -maxwarn 2
