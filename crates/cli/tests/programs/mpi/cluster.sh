#!/bin/sh
# Runs a command beside a Slurm cluster of three nodes, h0 to h2. Each has its own network, name,
# monotonic clock, processes and /dev/shm. Nothing of it reaches the machine's network or outlives it.
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi

state=/run/cluster
mount -t tmpfs none /run
mkdir $state
export SLURM_CONF=$state/slurm.conf
cat >$SLURM_CONF <<CONF
ClusterName=test
SlurmctldHost=front
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=pmi2
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
StateSaveLocation=$state
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
Epilog=$state/wipe
NodeName=h[0-2] CPUs=2
PartitionName=all Nodes=ALL Default=YES
CONF
echo CgroupPlugin=cgroup/v1 >$state/cgroup.conf
printf '#!/bin/sh\n/bin/rm -rf /dev/shm/*\n' >$state/wipe
chmod +x $state/wipe
printf '127.0.0.1 localhost\n10.0.0.1 front\n' >$state/hosts
mount --bind $state/hosts /etc/hosts
hostname front
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.1/24 dev switch
ip link set switch up
for node in 0 1 2; do
    echo "10.0.0.1$node h$node" >>$state/hosts
    ip netns add h$node
    ip link add port$node type veth peer name eth0 netns h$node
    ip link set port$node master switch up
    ip -n h$node address add 10.0.0.1$node/24 dev eth0
    ip -n h$node link set eth0 up
    ip -n h$node link set lo up
done
slurmctld -D >slurm.log 2>&1 &
for node in 0 1 2; do
    ip netns exec h$node unshare --uts --ipc --time --monotonic $((node * 1000)) --pid --fork --mount-proc \
        sh -ec "hostname h$node; mount -t tmpfs none /dev/shm; slurmd -D; exit" >>slurm.log 2>&1 &
done
timeout 60 sh -c 'until sinfo -h -t idle -o %D | grep -q 3; do sleep 0.2; done'
"$@"
