# A study as a KubeRay job: kubectl apply -f examples/kuberay.yaml
#
# Build the image with `pip install '.[cluster]'`: KubeRay's probes and job submission need that extra.
# The claim must be ReadWriteMany. It holds the store, so a job that is applied again resumes.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: debias-tune
spec:
  entrypoint: debias-tune ablate --profile paper --address auto --out /volume/runs
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      # The head runs the driver and no trial.
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          containers:
            - name: head
              image: YOUR_REGISTRY/debias-tune
              resources:
                limits: { cpu: "4", memory: 16Gi }
              volumeMounts:
                - { name: volume, mountPath: /volume }
          volumes:
            - name: volume
              persistentVolumeClaim: { claimName: debias-tune }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_REGISTRY/debias-tune
                resources:
                  limits: { cpu: "8", memory: 32Gi, nvidia.com/gpu: "1" }
                volumeMounts:
                  - { name: volume, mountPath: /volume }
            volumes:
              - name: volume
                persistentVolumeClaim: { claimName: debias-tune }
