"""Runs blocks and shards in this process or on Dask.

A job uses the workers that are there when it starts, and looks for new ones when it loses one.
Workers that see several GPUs take them in turn, and those on one GPU, by its UUID, share its free
memory equally. A sweep of LDA on Dask takes six round trips through the scheduler. If the command
is killed, workers drop its shares after 30 minutes. tests/cluster/separate_hosts.sh runs a
scheduler, two workers and the command in four network namespaces.
"""
