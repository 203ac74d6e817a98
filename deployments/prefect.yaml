# Deploys a pipeline file to a Prefect work pool. Copy this beside the file, edit it, and run:
#
#   prefect worker start --pool warploom --type process    # wherever warploom is installed
#   prefect deploy --all
#
# Set DO_NOT_TRACK=1 for both, to keep Prefect's own commands from reporting their use.
# If the server is that of `warploom serve`, set PREFECT_API_AUTH_STRING to its password too.
name: warploom
pull: []  # the flow comes with the installed package

deployments:
  - name: articles
    # A module's path: given a file's, Prefect would load the flow under the wrong name.
    entrypoint: warploom.flows.pipeline.pipeline_file
    parameters:
      file: "{{ $PWD }}/pipeline.toml"  # as the worker sees it; it is read anew at each run
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    tags: [warploom]  # a run with this tag is marked Crashed after 90 s without a heartbeat
    work_pool:
      name: warploom
      job_variables:
        env:
          PREFECT_FLOWS_HEARTBEAT_FREQUENCY: "30"
          DO_NOT_TRACK: "1"
