"""One Prefect task per step of the pipeline. Each gives a key, calls the library, and stores."""

import os

# Prefect reads these as it is imported, and its subprocesses inherit them: nothing calls home.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
