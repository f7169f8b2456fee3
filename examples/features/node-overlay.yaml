# A discount that AWS's price list does not show, and a resource that EC2 does not know of.
# Needs the NodeOverlay feature gate.
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata:
  name: savings-plan
spec:
  requirements:
    - key: karpenter.k8s.aws/instance-family
      operator: In
      values: [m6i]
    - key: karpenter.sh/capacity-type
      operator: In
      values: [on-demand]
  priceAdjustment: "-28%"
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata:
  name: fuse
spec:
  requirements:
    - key: kubernetes.io/os
      operator: In
      values: [linux]
  capacity:
    example.com/fuse: 1 # a device plugin must still advertise it
