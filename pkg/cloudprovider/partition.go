package cloudprovider

import (
	"context"
	"errors"
	"strconv"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
)

// PartitionHook keeps pods off a node until its partition is known, since they may be spread by it.
type PartitionHook struct{ Instances *instance.Provider }

// Name identifies the hook in a claim's Registered condition.
func (PartitionHook) Name() string { return "PlacementGroupPartition" }

// Registered fills in the partition that EC2 chose.
func (h PartitionHook) Registered(ctx context.Context, claim *karpv1.NodeClaim) (core.NodeLifecycleHookResult, error) {
	id, ours := instance.ParseProviderID(claim.Status.ProviderID)
	if partition, labelled := claim.Labels[v1.LabelPlacementGroupPartition]; !ours || !labelled || partition != "" {
		return core.NodeLifecycleHookResult{}, nil
	}
	i, err := h.Instances.Describe(ctx, id)
	if err != nil && !errors.Is(err, instance.ErrNotFound) {
		return core.NodeLifecycleHookResult{}, err
	}
	if i.Partition == 0 {
		return core.NodeLifecycleHookResult{RequeueAfter: 2 * time.Second}, nil
	}
	claim.Labels[v1.LabelPlacementGroupPartition] = strconv.Itoa(int(i.Partition))
	return core.NodeLifecycleHookResult{}, nil
}
