apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  namespace: shellguard
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: shellguard
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shellguard
        app.kubernetes.io/component: server
    spec:
      serviceAccountName: runner
      enableServiceLinks: false
      terminationGracePeriodSeconds: 330 # the drain below, and time to remove what it cuts off
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: localhost/shellguard
          imagePullPolicy: IfNotPresent
          command: [shellguard, serve]
          args:
            - --runner=boxes
            - --listen=0.0.0.0:7431
            - --tls-cert=/etc/tls/tls.crt
            - --tls-key=/etc/tls/tls.key
            - --people=/etc/people/people.json
            - --max-runs=8 # for each replica; together they stay below the quota
            - --grace=300
          env:
            - { name: XDG_CONFIG_HOME, value: /etc/xdg }
          ports:
            - { name: https, containerPort: 7431 }
          # The port opens after a test run, which may have to wait for a node and the image.
          startupProbe:
            tcpSocket: { port: https }
            periodSeconds: 2
            failureThreshold: 210
          readinessProbe:
            httpGet: { path: /v1/health, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: https }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: settings, mountPath: /etc/xdg/shellguard, readOnly: true }
            - { name: tls, mountPath: /etc/tls, readOnly: true }
            - { name: people, mountPath: /etc/people, readOnly: true }
      volumes:
        - { name: settings, configMap: { name: settings } }
        - { name: tls, secret: { secretName: tls } }
        - { name: people, secret: { secretName: people } }
---
apiVersion: v1
kind: Service
metadata:
  name: server
  namespace: shellguard
spec:
  selector:
    app.kubernetes.io/name: shellguard
    app.kubernetes.io/component: server
  sessionAffinity: ClientIP # a terminal's keys and a project's pieces must reach the replica that has the run
  ports:
    - { name: https, port: 443, targetPort: https }
