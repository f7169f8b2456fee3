# Nodes in a Local Zone. Tag a subnet there; only the types that the zone sells are launched.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: local-zone
spec:
  role: KarpenterNodeRole-sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags:
        example.com/site: boston
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs:
        volumeSize: 20Gi
        volumeType: gp2 # not every Local Zone has gp3
        encrypted: true
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: local-zone
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: local-zone
      requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values: [on-demand]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
