package launcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/awslabs/operatorpkg/object"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
)

// ticket is a claim that waits for an instance. The claim and class are read-only.
type ticket struct {
	claim *karpv1.NodeClaim
	class *v1.EC2NodeClass
	// version and record are what the API server is believed to hold for the claim.
	version, record string
	// canary is the image on trial, during the one round in which the claim is given it.
	canary *v1.AMI
}

// movedError carries a claim whose record is not the one that the writer knew.
type movedError struct{ claim *karpv1.NodeClaim }

func (*movedError) Error() string { return "the claim's launch record changed meanwhile" }

var claimKind = object.GVK(&karpv1.NodeClaim{})

// write replaces the claim's record, provided that it is still the one on the ticket and that the claim still waits.
func (l *Launcher) write(ctx context.Context, t *ticket, record launch.Record) error {
	text := record.String()
	for range 5 {
		type metadata struct {
			Version     string            `json:"resourceVersion"`
			Annotations map[string]string `json:"annotations"`
		}
		patch, err := json.Marshal(map[string]metadata{"metadata": {t.version, map[string]string{v1.AnnotationLaunch: text}}})
		if err != nil {
			return err
		}
		// Asking for the metadata alone spares decoding the type names of the reply.
		reply := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: t.claim.Name}}
		reply.SetGroupVersionKind(claimKind)
		err = l.deps.Client.Patch(ctx, reply, client.RawPatch(types.MergePatchType, patch))
		if err == nil {
			t.version, t.record = reply.ResourceVersion, text
			return nil
		}
		if apierrors.IsConflict(err) {
			err = l.reread(ctx, t)
		}
		if err != nil {
			return fmt.Errorf("recording the launch: %w", err)
		}
	}
	return errors.New("recording the launch: the claim keeps changing")
}

// reread moves the ticket past changes that do not concern the launch.
func (l *Launcher) reread(ctx context.Context, t *ticket) error {
	fresh := &karpv1.NodeClaim{}
	switch err := l.deps.Reader.Get(ctx, client.ObjectKeyFromObject(t.claim), fresh); {
	case err != nil:
		return err
	case fresh.UID != t.claim.UID || !fresh.DeletionTimestamp.IsZero():
		return errors.New("the claim has been deleted")
	case fresh.Annotations[v1.AnnotationLaunch] != t.record:
		return &movedError{fresh}
	case fresh.Status.ProviderID != "":
		return fmt.Errorf("the claim already has %s", fresh.Status.ProviderID)
	}
	t.version = fresh.ResourceVersion
	return nil
}
