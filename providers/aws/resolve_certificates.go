package aws

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	acmtypes "github.com/aws/aws-sdk-go-v2/service/acm/types"

	"github.com/loadline-io/loadline/model"
)

type certificateDetail struct {
	arn      string
	status   certificateStatus
	kind     acmtypes.CertificateType
	names    []string
	notAfter time.Time
}

func (c certificateDetail) statusNow() certificateStatus {
	if c.status == certificateIssued && !c.notAfter.IsZero() && c.notAfter.Before(time.Now()) {
		return certificateExpired
	}
	return c.status
}

func (d *driver) resolveCertificates(ctx context.Context, f *facts, members []model.Member) {
	var hosts []string
	for _, member := range members {
		for _, certificate := range member.Certificates {
			hosts = append(hosts, certificateHosts(certificate, member.Routes)...)
			if isARN(certificate.ID, "acm", "certificate/") {
				detail := d.certificateDetail(ctx, certificate.ID)
				f.certificates[certificate.ID] = d.statusToAttach(ctx, detail)
				f.certificateNames[certificate.ID] = detail.value.names
			}
		}
	}
	if len(hosts) == 0 {
		return
	}
	coversAll := func(issued map[string][]certificateDetail) bool {
		return !slices.ContainsFunc(hosts, func(host string) bool { return !d.discover(ctx, issued, host).found })
	}
	issued := d.lookups.issued.get(ctx, "", coversAll, d.readIssued)
	for _, host := range distinct(hosts) {
		best := d.discover(ctx, issued.value, host)
		f.discovered[host] = lookup[string]{value: best.value.arn, found: best.found, err: cmp.Or(best.err, issued.err)}
		if best.found {
			f.certificateNames[best.value.arn] = best.value.names
		}
	}
}

// discover finds the certificate that names a host, or else a wildcard that covers it.
func (d *driver) discover(ctx context.Context, issued map[string][]certificateDetail, host string) lookup[certificateDetail] {
	_, parent, _ := strings.Cut(strings.ToLower(host), ".")
	for _, c := range slices.Concat(issued[strings.ToLower(host)], issued["*."+parent]) {
		if kept := d.fromSecret(ctx, c); kept.err != nil {
			return lookup[certificateDetail]{err: kept.err}
		} else if !kept.value {
			return found(c)
		}
	}
	return lookup[certificateDetail]{}
}

func (d *driver) statusToAttach(ctx context.Context, detail lookup[certificateDetail]) lookup[certificateStatus] {
	if !detail.found {
		return lookup[certificateStatus]{err: detail.err}
	}
	kept := d.fromSecret(ctx, detail.value)
	if kept.value {
		kept.err = refusal(model.InvalidCertificate, nil, "Loadline imported it from a Secret; name a Secret of your own namespace in spec.tls instead")
	}
	return lookup[certificateStatus]{value: detail.value.statusNow(), found: true, err: kept.err}
}

func (d *driver) certificateDetail(ctx context.Context, id string) lookup[certificateDetail] {
	usable := func(c certificateDetail) bool { return c.statusNow() == certificateIssued }
	return d.lookups.certificates.get(ctx, id, usable, func(ctx context.Context, id string) lookup[certificateDetail] {
		output, err := d.acm.DescribeCertificate(ctx, &acm.DescribeCertificateInput{CertificateArn: &id})
		if err != nil || output.Certificate == nil {
			return missing[certificateDetail](err, "ResourceNotFoundException", "InvalidArnException", "ValidationException")
		}
		c := output.Certificate
		d.lookups.expiries.Store(id, valueOf(c.NotAfter))
		return found(certificateDetail{
			arn: id, kind: c.Type, status: certificateStatus(c.Status), notAfter: valueOf(c.NotAfter),
			names: append(c.SubjectAlternativeNames, valueOf(c.DomainName)),
		})
	})
}

func (d *driver) listCertificates(ctx context.Context, statuses ...acmtypes.CertificateStatus) ([]acmtypes.CertificateSummary, error) {
	return collect(ctx, acm.NewListCertificatesPaginator(d.acm, &acm.ListCertificatesInput{
		CertificateStatuses: statuses,
		// Without this, ACM lists only RSA 2048.
		Includes: &acmtypes.Filters{KeyTypes: []acmtypes.KeyAlgorithm{
			acmtypes.KeyAlgorithmRsa1024, acmtypes.KeyAlgorithmRsa2048, acmtypes.KeyAlgorithmRsa3072, acmtypes.KeyAlgorithmRsa4096,
			acmtypes.KeyAlgorithmEcPrime256v1, acmtypes.KeyAlgorithmEcSecp384r1, acmtypes.KeyAlgorithmEcSecp521r1,
		}},
		MaxItems: new(int32(1000)),
	}), func(page *acm.ListCertificatesOutput) []acmtypes.CertificateSummary {
		return page.CertificateSummaryList
	})
}

// readIssued maps each name to its certificates, the one that lasts longest first.
func (d *driver) readIssued(ctx context.Context, _ string) lookup[map[string][]certificateDetail] {
	summaries, err := d.listCertificates(ctx, acmtypes.CertificateStatusIssued)
	if err != nil {
		return lookup[map[string][]certificateDetail]{err: err}
	}
	var usable []certificateDetail
	for _, summary := range summaries {
		c := certificateDetail{
			arn: valueOf(summary.CertificateArn), status: certificateIssued, kind: summary.Type,
			names: summary.SubjectAlternativeNameSummaries, notAfter: valueOf(summary.NotAfter),
		}
		if len(c.names) == 0 || valueOf(summary.HasAdditionalSubjectAlternativeNames) {
			detail := d.certificateDetail(ctx, c.arn)
			if detail.err != nil {
				return lookup[map[string][]certificateDetail]{err: detail.err}
			}
			c = detail.value
		}
		if c.statusNow() == certificateIssued {
			usable = append(usable, c)
			d.lookups.expiries.Store(c.arn, c.notAfter)
		}
	}
	slices.SortFunc(usable, func(a, b certificateDetail) int {
		return cmp.Or(b.notAfter.Compare(a.notAfter), strings.Compare(a.arn, b.arn))
	})
	byName := map[string][]certificateDetail{}
	for _, c := range usable {
		for _, name := range distinct(convert(c.names, strings.ToLower)) {
			byName[name] = append(byName[name], c)
		}
	}
	return found(byName)
}
