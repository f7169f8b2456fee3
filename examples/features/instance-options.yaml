# Tags, monitoring, the metadata service and nested virtualization. Only types that have the last are launched.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: instance-options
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
  tags:
    team: builds
  detailedMonitoring: true
  metadataOptions:
    httpTokens: required
    httpPutResponseHopLimit: 2 # lets pods reach the service
  cpuOptions:
    nestedVirtualization: enabled
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: instance-options
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: instance-options
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
