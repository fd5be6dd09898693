# Keep this beside the cluster's manifests, and change --version with them. Argo CD runs it after each
# sync. Flux runs it whenever it changes, and a Kustomization with `wait: true` and a long enough
# `timeout` is not ready until it has passed.
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-for-edge
  namespace: rollcall
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  backoffLimit: 0
  # The rollout may evict this pod, which must not count as a failure.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wait
          image: rollcall:0.2.0 # Your copy of the image from ./dev package.
          args:
            - wait
            - cluster/edge
            - --namespace=prod
            - --version=1.31
            - --timeout=45m
            - --server=rollcall.rollcall.svc:7655
            - --tls-ca=/etc/rollcall/ca.crt
          env:
            - name: ROLLCALL_TOKEN
              valueFrom:
                secretKeyRef: {name: rollcall-tokens, key: pipelines}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: authority, mountPath: /etc/rollcall}
      volumes:
        - name: authority
          secret:
            secretName: rollcall-tls
            items: [{key: ca.crt, path: ca.crt}]
