# A backfill on a cluster that exists only for it: `kubectl apply -f cluster/rayjob.yaml`.
# Needs KubeRay 1.6 or newer, the image from cluster/Dockerfile, and a ReadWriteMany volume claim
# named dream-data that holds the claims and the index. See docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: dream-backfill
spec:
  entrypoint: >-
    python jobs/backfill.py /data/claims.jsonl --index /data/index --out /data/runs/backfill
  backoffLimit: 2  # a retry resumes from the shards in --out
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
    headGroupSpec:
      # The operator submits and follows the job through this service. It has no outside address.
      serviceType: ClusterIP
      enableIngress: false
      rayStartParams:
        num-cpus: "0"  # no actors here: the head's cores belong to Ray and to the job's driver
        disable-usage-stats: "true"
      template:
        spec:
          <<: &pod
            restartPolicy: Never
            securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
            volumes:
              - name: data
                persistentVolumeClaim: {claimName: dream-data}
          containers:
            - <<: &container
                name: ray
                image: registry.example.com/dream:0.1.0  # your registry
                securityContext: {allowPrivilegeEscalation: false}
                volumeMounts:
                  - {name: data, mountPath: /data}
              env:
                # MLflow's store goes to the volume, and so outlives the head.
                - {name: XDG_DATA_HOME, value: /data}
              resources:
                limits: {cpu: "4", memory: 12Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams:
          object-store-memory: "2000000000"
        template:
          spec:
            <<: *pod
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "8", memory: 24Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4  # 0 where there are no GPU machines, or the job waits for one
        rayStartParams:
          object-store-memory: "2000000000"
        template:
          spec:
            <<: *pod
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
