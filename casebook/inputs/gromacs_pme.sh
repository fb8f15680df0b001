#!/bin/bash
# Prepares a box of water whose mesh is so coarse that a rank of its own has little to do.
set -euo pipefail
export GMX_MAXBACKUP=-1
cat >pme.top <<END
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
END
cat >pme.mdp <<END
nsteps = 30
dt = 0.001
coulombtype = PME
rcoulomb = 1.4
rvdw = 1.4
fourierspacing = 0.25
END
gmx solvate -cs spc216.gro -box 4 -p pme.top -o pme.gro
gmx grompp -f pme.mdp -c pme.gro -p pme.top -po pme.out.mdp -o pme.tpr -maxwarn 2
