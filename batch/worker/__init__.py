"""The batch worker: mines and audits the snapshots of a running app. See docs/batch-worker.md."""
