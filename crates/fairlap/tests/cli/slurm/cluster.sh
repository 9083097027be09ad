#!/usr/bin/env bash
# Runs a Slurm of two nodes, with its files in the folder $1, until standard input is closed.
# Its daemons listen on every interface, so it makes a network that has only loopback.
set -eu
[ "${2:-}" = private ] || exec unshare --net bash "$0" "$1" private
[ "$(ip -o link show up | grep -vc ': lo:')" = 0 ]
ip link set lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

cd "$1"
mkdir state n1 n2
(umask 077; head -c 1024 /dev/urandom > key)
export SLURM_CONF=$PWD/slurm.conf
cat > slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=3
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16001
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16002
PartitionName=main Nodes=n1,n2 Default=YES State=UP
END

PATH=$PATH:/usr/sbin
exec 3>&1 > daemons.log 2>&1
munged --foreground --force --key-file="$PWD/key" --socket="$PWD/munge" \
  --pid-file="$PWD/munge.pid" --seed-file="$PWD/seed" 3>&- &
daemons=($!)
trap 'set +e; kill "${daemons[@]}"; wait' EXIT
await() {
  for _ in $(seq 300); do eval "$1" && return; sleep 0.1; done
  return 1
}
await '[ -S munge ]'
for daemon in 'slurmctld -D -c' 'slurmd -D -N n1' 'slurmd -D -N n2'; do
  $daemon 3>&- &
  daemons+=($!)
done
await '[ "$(sinfo --noheader --format="%D %T" 2> /dev/null)" = "2 idle" ]'
echo ready >&3
cat
scancel --partition=main
await '[ -z "$(squeue --noheader)" ]'
