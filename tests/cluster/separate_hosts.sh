#!/bin/bash
# Runs a Dask scheduler, two workers and `warploom ARGUMENTS...` on four make-believe hosts.
# Each has its own network namespace and name, and all but the command's have an empty /tmp.
# Usage, as root: PYTHON=.venv/bin/python tests/cluster/separate_hosts.sh triangles /tmp/edges.txt
set -euo pipefail

if [[ $$ != 1 ]]; then  # enter namespaces of our own; all that is in them ends with this script
    exec unshare --net --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.1/24 dev switch
ip link set switch up

host() {  # NUMBER COMMAND...
    unshare --net --uts --mount bash -euc '
        ip link add card type veth peer name "port$0" netns 1
        nsenter --target 1 --net ip link set "port$0" master switch up
        ip address add "10.0.0.$0/24" dev card
        ip link set card up
        ip link set lo up
        hostname "host$0"
        mount -t tmpfs none /tmp
        cd /tmp && exec "$@"' "$@" >&2 &
}

scheduler=tcp://10.0.0.2:8786
host 2 "$PYTHON" -m distributed.cli.dask_scheduler --host 10.0.0.2 --no-dashboard
for number in 3 4; do
    host $number "$PYTHON" -m distributed.cli.dask_worker $scheduler \
        --host "10.0.0.$number" --nthreads 1 --no-nanny --no-dashboard
done
"$PYTHON" -c "import distributed; distributed.Client('$scheduler', timeout=120).wait_for_workers(2, 120)"
"$PYTHON" -m warploom "$@" --scheduler $scheduler
