// Package agent polls the metadata service of one EC2 instance and keeps what
// it says in an annotation on that instance's Node. It decides nothing: the
// controller reads the annotation and acts.
//
// One agent runs on every node, so it links no Kubernetes API types and no AWS
// SDK, and calls the API server only on a change and for a rare resync.
package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/karpenter-tenon/tenon/pkg/apis/report"
)

// Run reports until ctx ends. Only a bad configuration makes it return early;
// any other failure is logged and tried again at the next poll.
func Run(ctx context.Context, cfg Config, log *slog.Logger) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	node, err := newNodeClient(cfg.Kubeconfig, cfg.NodeName)
	if err != nil {
		return err
	}
	metadata := newMetadataClient(cfg.MetadataEndpoint)
	defer metadata.http.CloseIdleConnections()

	a := &agent{
		node:           node,
		metadata:       metadata,
		resyncInterval: cfg.ResyncInterval,
		log:            log.With("node", cfg.NodeName),
		failing:        map[string]bool{},
	}
	a.log.Info("watching instance metadata", "endpoint", cfg.MetadataEndpoint)
	ticker := time.NewTicker(cfg.PollInterval)
	defer ticker.Stop()
	for {
		a.step(ctx)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

type agent struct {
	node           *nodeClient
	metadata       *metadataClient
	resyncInterval time.Duration
	log            *slog.Logger

	known     report.Report   // the best knowledge of the instance
	published string          // the annotation on the Node; empty if absent or in doubt
	lastRead  time.Time       // when the Node was last read
	failing   map[string]bool // by task
}

func (a *agent) step(ctx context.Context) {
	if a.lastRead.IsZero() && !a.succeeded(ctx, "reading the Node", a.resume(ctx)) {
		return
	}
	a.poll(ctx)
	if a.known.InstanceID == "" {
		return
	}
	a.succeeded(ctx, "writing the report", a.publish(ctx))
	if time.Since(a.lastRead) >= a.resyncInterval {
		a.succeeded(ctx, "reading the Node", a.readBack(ctx))
	}
}

// resume takes over the report of an earlier agent, so that a restart neither
// moves a notice's time nor drops a notice that cannot be read just now.
func (a *agent) resume(ctx context.Context) error {
	if err := a.readBack(ctx); err != nil {
		return err
	}
	if earlier, err := report.Parse(a.published); err == nil {
		a.known = earlier
	}
	return nil
}

func (a *agent) readBack(ctx context.Context) error {
	value, err := a.node.read(ctx)
	if err != nil {
		return err
	}
	a.published, a.lastRead = value, time.Now()
	return nil
}

// poll updates each part of the report for which the service has a clear answer.
func (a *agent) poll(ctx context.Context) {
	// A 404 means "no notice" only from a service that knows its own instance.
	id, err := a.metadata.instanceID(ctx)
	if !a.succeeded(ctx, "reading instance-id", err) {
		return
	}
	if id != a.known.InstanceID {
		a.known = report.Report{InstanceID: id}
	}
	for _, item := range items {
		body, found, err := a.metadata.get(ctx, item.path)
		switch {
		case found:
			err = item.update(&a.known, body)
		case err == nil:
			item.clear(&a.known)
		}
		a.succeeded(ctx, "reading "+item.path, err)
	}
}

func (a *agent) publish(ctx context.Context) error {
	value, err := a.known.Encode()
	if err != nil || value == a.published {
		return err
	}
	if err := a.node.write(ctx, value); err != nil {
		a.published = "" // the write may have arrived all the same
		return err
	}
	a.published = value
	a.log.Info("reported", "report", a.known)
	return nil
}

// succeeded logs when a task starts to fail and when it recovers, rather than
// at every poll on every node.
func (a *agent) succeeded(ctx context.Context, task string, err error) bool {
	failed := err != nil
	if failed != a.failing[task] && ctx.Err() == nil {
		a.failing[task] = failed
		if failed {
			a.log.Error("failing; will keep trying", "task", task, "error", err)
		} else {
			a.log.Info("recovered", "task", task)
		}
	}
	return !failed
}
