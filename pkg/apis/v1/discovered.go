package v1

// AnnotationDiscoveredMemory records on an EC2NodeClass the memory that its nodes have reported.
const AnnotationDiscoveredMemory = "tenon.sh/discovered-memory"
