package fastforward

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/karpenter-tenon/tenon/internal/gate"
)

// Workload is a ReplicaSet, or a Job if it has a RunTime.
type Workload struct {
	// Template is a pending pod. Of the rules that look at other pods, it may have required spread and anti-affinity.
	Template *corev1.Pod
	// Replicas is how many pods are wanted now. A Job's goes down as they finish.
	Replicas int
	// RunTime is how long each pod of a Job must run. One that is evicted starts over.
	RunTime time.Duration

	replicas []*replica
}

// replica is a pod and those that replace it after evictions.
type replica struct {
	// pod is as it was last created or bound, or nil until the next is created.
	pod     *corev1.Pod
	node    string
	started time.Time
	evicted bool
	// due is when the next pod is created.
	due time.Time
}

// workloadsOf gathers the pods that manifests want by their owners.
func workloadsOf(pods []*corev1.Pod) []*Workload {
	owner := func(pod *corev1.Pod) string { return pod.Namespace + "/" + lo.FirstOrEmpty(pod.OwnerReferences).Name }
	return lo.Map(lo.PartitionBy(pods, owner), func(pods []*corev1.Pod, _ int) *Workload {
		return &Workload{Template: pods[0], Replicas: len(pods)}
	})
}

// keepReplicas does the work of the workloads' controllers, and of the webhook.
func (c *Cluster) keepReplicas() {
	for _, w := range c.Workloads {
		for _, r := range slices.Clone(w.replicas) {
			if w.RunTime > 0 && r.node != "" && c.now.Sub(r.started) >= w.RunTime {
				c.release(w, r)
				w.Replicas--
			}
		}
		for len(w.replicas) > w.Replicas {
			c.release(w, w.leastWanted())
		}
		for len(w.replicas) < w.Replicas {
			w.replicas = append(w.replicas, &replica{})
		}
		for _, r := range w.replicas {
			if r.pod == nil && !c.now.Before(r.due) {
				r.pod = c.createPod(w)
			}
		}
	}
}

func (c *Cluster) release(w *Workload, r *replica) {
	if w.replicas = lo.Without(w.replicas, r); r.pod != nil {
		c.store.remove(r.pod)
	}
}

// leastWanted is a ReplicaSet's choice: a pod without a node, or else the youngest on the node that has the most.
func (w *Workload) leastWanted() *replica {
	onNode := lo.CountValuesBy(w.replicas, func(r *replica) string { return r.node })
	onNode[""] = len(w.replicas) + 1
	return slices.MaxFunc(w.replicas, func(a, b *replica) int {
		return cmp.Or(onNode[a.node]-onNode[b.node], a.started.Compare(b.started))
	})
}

func (c *Cluster) createPod(w *Workload) *corev1.Pod {
	pod := w.Template.DeepCopy()
	owner := metav1.OwnerReference{
		APIVersion: "apps/v1", Kind: "ReplicaSet", Name: pod.Name, Controller: new(true),
		UID: types.UID(pod.Namespace + "/" + pod.Name),
	}
	if w.RunTime > 0 {
		owner.APIVersion, owner.Kind = "batch/v1", "Job"
	}
	pod.Name, pod.GenerateName, pod.OwnerReferences = "", pod.Name+"-", []metav1.OwnerReference{owner}
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	if gate.Wanted(c.lease(), owner.UID, c.now) {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: gate.Name}}
	}
	c.store.put(pod)
	return pod
}

// noteBound tells a pod's replica that it runs.
func (c *Cluster) noteBound(pod *corev1.Pod) {
	for _, w := range c.Workloads {
		for _, r := range w.replicas {
			if r.pod != nil && r.pod.UID == pod.UID {
				r.pod, r.node, r.started = pod, pod.Spec.NodeName, c.now
			}
		}
	}
}
