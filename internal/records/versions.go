package records

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
)

const (
	versionKind = "version"
	balancerKey = "balancer"
	memberKey   = "member"
	versionKey  = "version.json"
)

// Versions holds the last accepted version of each member, by balancer name.
type Versions map[string]map[model.Ref]*ingest.Version

// Version is the record of one member's last accepted version on one balancer.
func (s Shelf) Version(balancer string, member model.Ref, version *ingest.Version) *corev1.ConfigMap {
	data, _ := json.Marshal(version) // a version is plain data
	return s.object(versionKind, naming.Revision(balancer, member), map[string]string{balancerKey: balancer, memberKey: member.String(), versionKey: string(data)})
}

// ReadVersions also returns the faults of those that it passed over.
func (s Shelf) ReadVersions(ctx context.Context, from client.Reader) (_ Versions, unread []error, err error) {
	versions := Versions{}
	unread, err = each(ctx, from, s.Namespace, s.labelsOf(versionKind), func(object corev1.ConfigMap) error {
		member, err := model.ParseRef(object.Data[memberKey])
		version := &ingest.Version{}
		if err := errors.Join(err, json.Unmarshal([]byte(object.Data[versionKey]), version)); err != nil {
			return err
		}
		balancer := object.Data[balancerKey]
		if versions[balancer] == nil {
			versions[balancer] = map[model.Ref]*ingest.Version{}
		}
		versions[balancer][member] = version
		return nil
	})
	return versions, unread, err
}
