"""The worker: a Faust app with a route agent and a mine agent."""
