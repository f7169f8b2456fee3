package v1

import (
	"github.com/awslabs/operatorpkg/status"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// Refers reports whether a pool's or claim's reference is to an EC2NodeClass, rather than another provider's class.
func Refers(ref *karpv1.NodeClassReference) bool {
	return ref != nil && ref.Group == Group && ref.Kind == Kind
}

// ZoneID returns the ID of a zone, or "" if the class has no subnet there.
func (s *EC2NodeClassStatus) ZoneID(zone string) string {
	for _, subnet := range s.Subnets {
		if subnet.Zone == zone {
			return subnet.ZoneID
		}
	}
	return ""
}

// Ready returns the Ready condition, or its zero value. Unlike StatusConditions it leaves the class untouched.
func (s *EC2NodeClassStatus) Ready() status.Condition {
	for _, condition := range s.Conditions {
		if condition.Type == status.ConditionReady {
			return condition
		}
	}
	return status.Condition{}
}
