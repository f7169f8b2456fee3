package operator

import (
	"context"
	"slices"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/karpenter-tenon/tenon/pkg/model/offering"
)

// resorted puts types back in order of price after overlays have repriced some. One sort here spares the core a
// slow one for every claim: see offering.SortByPrice.
type resorted struct{ core.CloudProvider }

func (p resorted) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*core.InstanceType, error) {
	types, err := p.CloudProvider.GetInstanceTypes(ctx, pool)
	if err != nil {
		return nil, err
	}
	return resort(types, pool), nil
}

func resort(types []*core.InstanceType, pool *karpv1.NodePool) []*core.InstanceType {
	if !slices.ContainsFunc(types, (*core.InstanceType).IsPricingOverlayApplied) {
		return types
	}
	requirements := offering.PoolRequirements(pool)
	types = slices.Clone(types)
	offering.SortByPrice(types, requirements)
	return types
}
