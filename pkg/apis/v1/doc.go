// Package v1 is the karpenter.k8s.aws/v1 API: the EC2NodeClass, the labels,
// annotations and tags that go with it, and its drift hash.
//
// Importing it registers the types in client-go's scheme and tells the
// Karpenter core about our labels, so that every program schedules alike.
//
// +kubebuilder:object:generate=true
// +groupName=karpenter.k8s.aws
package v1

//go:generate go tool controller-gen object paths=.
