apiVersion: v1
kind: ServiceAccount
metadata:
  name: reaper
  namespace: shellguard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reaper
  namespace: shellguard-boxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reaper
  namespace: shellguard-boxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: reaper
subjects:
  - kind: ServiceAccount
    name: reaper
    namespace: shellguard
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reaper
  namespace: shellguard
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        spec:
          serviceAccountName: reaper
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: reaper
              image: localhost/shellguard
              imagePullPolicy: IfNotPresent
              command: [python3, -m, shellguard.box.runners.kubernetes.reaper, boxes]
              env:
                - { name: XDG_CONFIG_HOME, value: /etc/xdg }
              resources:
                requests: { cpu: 50m, memory: 128Mi }
                limits: { memory: 512Mi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - { name: settings, mountPath: /etc/xdg/shellguard, readOnly: true }
          volumes:
            - { name: settings, configMap: { name: settings } }
