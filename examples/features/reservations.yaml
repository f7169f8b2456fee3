# Capacity reservations first, then on-demand. The same selector finds capacity blocks and interruptible reservations.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: reservations
spec:
  role: KarpenterNodeRole-sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  capacityReservationSelectorTerms:
    - tags:
        team: payments
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: reservations
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: reservations
      requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values: [reserved, on-demand]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
