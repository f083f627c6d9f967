# An archive on Kubernetes, with KubeRay 1.6 or later. Set the image and the two volume claims, then
#   kubectl apply --filename clusters/rayjob.yaml
# Workers start from zero as the job asks for them, and the cluster ends with the job.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: scrubtrack
spec:
  entrypoint: scrubtrack run /mnt/archive --out /mnt/work/out --models /mnt/work/models --device gpu
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  # A run retries its own faults, and ends with 1 if a recording is bad, which no new cluster would
  # mend. If the head is lost, apply this again: the run carries on from its checkpoints.
  backoffLimit: 0
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          restartPolicy: Never
          # The image's UID. The work volume must be writable by it, or by this group.
          securityContext: &user { runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch }
          containers:
            - name: head
              image: &image registry.example.org/scrubtrack:0.2.0
              env: &env
                - { name: RAY_USAGE_STATS_ENABLED, value: "0" }
                - { name: RAY_USAGE_STATS_REPORT_URL, value: "disabled://none" }
                - { name: ORT_DISABLE_TELEMETRY, value: "1" }
              resources:
                limits: { cpu: "2", memory: 8Gi }
              volumeMounts: &mounts
                - { name: archive, mountPath: /mnt/archive, readOnly: true }
                - { name: work, mountPath: /mnt/work }
          volumes: &volumes
            - name: archive
              persistentVolumeClaim: { claimName: scrubtrack-archive, readOnly: true }
            - name: work
              persistentVolumeClaim: { claimName: scrubtrack-work }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *user
            containers:
              - name: worker
                image: *image
                env: *env
                resources:
                  limits: { cpu: "8", memory: 24Gi, nvidia.com/gpu: "1" }
                volumeMounts: *mounts
            volumes: *volumes
      # Without this group, a job with only fusion left would start a GPU's node.
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *user
            containers:
              - name: worker
                image: *image
                env: *env
                resources:
                  limits: { cpu: "4", memory: 16Gi }
                volumeMounts: *mounts
            volumes: *volumes
