apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [worker.yaml, batch.yaml, view.yaml]

patches:
  - path: pod.yaml
    target: {kind: Deployment}

labels:
  - pairs: {app.kubernetes.io/name: stream-miner}
    includeSelectors: true

images:
  - name: stream-miner
    newTag: 0.1.0 # add newName, with the registry that you pushed to

# The generated name ends in a hash, so a change of settings restarts the pods.
configMapGenerator:
  - name: stream-miner
    envs: [settings.env]
