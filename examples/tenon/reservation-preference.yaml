# On-demand nodes fill the account's open capacity reservations whenever type and zone happen to match.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: open-reservations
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
    capacityReservationPreference: open
