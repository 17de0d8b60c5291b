# A head that stays, and up to eight workers of one GPU that exist only while there are trials.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: g2t
spec:
  rayVersion: 2.61.0
  # KubeRay generates the token, into a Secret that has the cluster's name.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 600
    securityContext: &unprivileged
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}

  headGroupSpec:
    serviceType: ClusterIP
    # Training goes to the workers.
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        annotations: &no-eviction
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
      spec:
        containers:
          - <<: &node
              name: ray
              image: g2t
              securityContext: *unprivileged
              envFrom: [{secretRef: {name: g2t-env}}]
              env:
                - {name: G2T_PROFILE, value: paper}
                # Named so that no pod starts without it: results would be lost with the pod's disk.
                - name: G2T_STORAGE
                  valueFrom: {secretKeyRef: {name: g2t-env, key: G2T_STORAGE}}
            resources:
              limits: {cpu: 3, memory: 24Gi}
              # Backbones, datasets and Ray's logs.
              requests: {ephemeral-storage: 20Gi}
            lifecycle:
              postStart:
                exec:
                  command:
                    - bash
                    - -c
                    # The workers' maxReplicas, and the cores and GPUs of each.
                    - until ray health-check; do sleep 2; done; python infra/announce_size.py 8 6 1

  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata:
          annotations: *no-eviction
        spec:
          automountServiceAccountToken: false
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - <<: *node
              resources:
                limits: {cpu: 6, memory: 48Gi, nvidia.com/gpu: 1}
                # About 30 GB for T5-large: the backbone, a restored checkpoint and a new one.
                # There is no limit, because a pod that exceeds one is evicted.
                requests: {ephemeral-storage: 40Gi}
