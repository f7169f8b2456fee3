package v1

// Annotations that hold the progress of a node's end, so that a new leader can carry on.
const (
	// AnnotationNotices lists what AWS has announced about the instance. It is on the NodeClaim, or on the Node if
	// there is no NodeClaim.
	AnnotationNotices = "tenon.sh/notices"
	// AnnotationDrain is the progress of the drain of a Node that has no NodeClaim.
	AnnotationDrain = "tenon.sh/drain"
	// AnnotationLeftLoadBalancers is when a NodeClaim's Node was excluded from load balancers, in RFC 3339.
	AnnotationLeftLoadBalancers = "tenon.sh/left-load-balancers"
)
