# Local NVMe disks, striped and used as the node's ephemeral storage.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: instance-store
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
  instanceStorePolicy: RAID0
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: instance-store
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: instance-store
      requirements:
        - key: karpenter.k8s.aws/instance-family
          operator: In
          values: [c6id, m6id, r6id]
  limits:
    cpu: 100
