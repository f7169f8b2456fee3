# Choose nodes by what this account pays for them. An offering gets the first discount that matches.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: own-prices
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
    pricing:
      discounts:
        # An EC2 Instance Savings Plan for one family.
        - percent: 60
          requirements:
            - key: karpenter.k8s.aws/instance-family
              operator: In
              values: [m6i]
        # Private pricing on everything else, spot included.
        - percent: 8
          requirements:
            - key: karpenter.sh/capacity-type
              operator: In
              values: [on-demand, spot]
      # The licence of a monitoring agent.
      perNodeHourly: "0.02"
      includeVolumes: true
