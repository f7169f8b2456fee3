apiVersion: v1
kind: ServiceAccount
metadata: {name: karpenter}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter}
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: karpenter, app.kubernetes.io/instance: karpenter}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: karpenter
      containers: [{name: controller, image: previous}]
