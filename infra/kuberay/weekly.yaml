# The reproduction, every Monday. RayCronJob is alpha, and would start a run beside an unfinished one.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: g2t-weekly
spec:
  schedule: 0 0 * * 1
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  # Otherwise a skipped run starts as soon as the previous run ends.
  startingDeadlineSeconds: 86400
  jobTemplate:
    spec:
      backoffLimit: 6
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          containers:
            - name: submit
              image: g2t
              command:
                - bash
                - -c
                - |
                  # Ray refuses both while an earlier pod's job still runs, which is then followed.
                  ray job delete "$LABEL" > /dev/null 2>&1
                  ray job submit --no-wait --submission-id "$LABEL" -- python jobs/reproduce.py "label=$LABEL"
                  ray job logs --follow "$LABEL"
                  # Ray's commands exit with 0 whatever the job's outcome.
                  ray job status "$LABEL" | grep -F "Job '$LABEL' succeeded"
              env:
                # New for each scheduled run, and the same in each of its retries.
                - name: LABEL
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
                - {name: RAY_API_SERVER_ADDRESS, value: "http://g2t-head-svc:8265"}
                - {name: RAY_AUTH_MODE, value: token}
                - name: RAY_AUTH_TOKEN
                  valueFrom: {secretKeyRef: {name: g2t, key: auth_token}}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              resources:
                limits: {cpu: 500m, memory: 1Gi}
