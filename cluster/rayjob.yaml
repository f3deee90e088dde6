# One sweep as a RayJob, for KubeRay 1.6 or later. Build an image from rayproject/ray:2.61.0-py311-gpu
# with seedwise installed and your spec and code in /project, fill in the marked lines, and run:
#
#   kubectl create secret generic seedwise-s3 \
#     --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: seedwise
spec:
  entrypoint: seedwise run /project/sweep.yaml --address auto --store s3://bucket/runs   # fill in
  backoffLimit: 3   # after the loss of the head, a new cluster resumes the sweep
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP   # not reachable from outside Kubernetes
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}   # no run trains here
      template:
        spec:
          containers:
            - name: head
              image: &image registry.example.com/you/sweep:1   # fill in
              envFrom: [{secretRef: {name: seedwise-s3}}]   # seedwise passes it on to the workers
              env:
                # Ray does not tell what its autoscaler can add. Keep this equal to the groups below.
                - name: SEEDWISE_WORKER_TYPES
                  value: "[{cpus: 4, gpus: 1, max_workers: 8}]"
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
