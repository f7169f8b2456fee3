# Spot nodes that leave gracefully. See docs/interruptions.md.
# "sandbox" stands for the name of your cluster.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: graceful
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
  tenon:
    interruption:
      # Every pod gets SIGTERM and its grace period before the reclaim, whatever its PodDisruptionBudget says.
      spot: Deadline
      # Move to a safer spot pool, if there is one, before the warning comes.
      rebalance: Replace
      # Replace within the budget below, and by force shortly before the event.
      maintenance: Replace
    termination:
      # Outlive the load balancers' last connections.
      minDelay: 45s
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: graceful
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: graceful
      requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values: [spot]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  disruption:
    consolidateAfter: 5m
    budgets:
      - nodes: "20%"
