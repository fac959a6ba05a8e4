---
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: analytics
spec:
  scheduler:
    spec:
      containers:
        - name: scheduler
          image: ghcr.io/dask/dask-kubernetes-operator:2026.3.0
          command: [dask, scheduler, --no-dashboard]
          ports:
            - name: tcp-comm
              containerPort: 8786
            - name: http
              containerPort: 8787
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
    service:
      selector:
        dask.org/cluster-name: analytics
        dask.org/component: scheduler
      ports:
        - name: tcp-comm
          port: 8786
          targetPort: tcp-comm
  worker:
    replicas: 1
    spec:
      containers:
        - name: worker
          image: ghcr.io/dask/dask-kubernetes-operator:2026.3.0
          command: [dask, worker, --name, $(DASK_WORKER_NAME), --no-nanny, --no-dashboard, --dashboard-address, "8788"]
          ports:
            - name: http
              containerPort: 8788
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 1
            timeoutSeconds: 5
