# Annotations for every CRD. With `helm.sh/resource-policy: keep`, uninstalling
# this chart leaves the CRDs, and so your NodePools and nodes, in place.
additionalAnnotations: {}
