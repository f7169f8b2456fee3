# An Elastic Fabric Adapter on every node, in a cluster placement group named "training" that you have created.
# Without networkInterfaces, a node gets all its type's EFAs when a pod requests vpc.amazonaws.com/efa.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: efa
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
  placementGroupSelector:
    name: training
  networkInterfaces:
    - {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}
    - {networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: efa
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: efa
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
        - key: topology.kubernetes.io/zone
          operator: In
          values: [us-east-1a] # a cluster group is in one zone
  limits:
    cpu: 1000
