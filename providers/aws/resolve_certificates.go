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
	names    []string
	notAfter time.Time
}

func (c certificateDetail) statusNow() certificateStatus {
	if c.status == certificateIssued && !c.notAfter.IsZero() && c.notAfter.Before(time.Now()) {
		return certificateExpired
	}
	return c.status
}

func (d *Driver) resolveCertificates(ctx context.Context, f *facts, members []model.Member) {
	var hosts []string
	for _, member := range members {
		for _, certificate := range member.Certificates {
			hosts = append(hosts, certificateHosts(certificate, member.Routes)...)
			if isARN(certificate.ID, "acm", "certificate/") {
				detail := d.certificateDetail(ctx, certificate.ID)
				f.certificates[certificate.ID] = lookup[certificateStatus]{value: detail.value.statusNow(), found: detail.found, err: detail.err}
				f.certificateNames[certificate.ID] = detail.value.names
			}
		}
	}
	if len(hosts) == 0 {
		return
	}
	coversAll := func(issued map[string]string) bool {
		known := facts{issued: found(issued)}
		return !slices.ContainsFunc(hosts, func(host string) bool { return !known.certificateFor(host).found })
	}
	f.issued = d.lookups.issued.get(ctx, "", coversAll, d.readIssued)
}

func (d *Driver) certificateDetail(ctx context.Context, id string) lookup[certificateDetail] {
	usable := func(c certificateDetail) bool { return c.statusNow() == certificateIssued }
	return d.lookups.certificates.get(ctx, id, usable, func(ctx context.Context, id string) lookup[certificateDetail] {
		output, err := d.acm.DescribeCertificate(ctx, &acm.DescribeCertificateInput{CertificateArn: &id})
		if err != nil || output.Certificate == nil {
			return missing[certificateDetail](err, "ResourceNotFoundException", "InvalidArnException", "ValidationException")
		}
		c := output.Certificate
		d.lookups.expiries.Store(id, valueOf(c.NotAfter))
		return found(certificateDetail{
			arn: id, status: certificateStatus(c.Status), notAfter: valueOf(c.NotAfter),
			names: append(c.SubjectAlternativeNames, valueOf(c.DomainName)),
		})
	})
}

// readIssued maps each name to the certificate for it that lasts longest.
func (d *Driver) readIssued(ctx context.Context, _ string) lookup[map[string]string] {
	summaries, err := collect(ctx, acm.NewListCertificatesPaginator(d.acm, &acm.ListCertificatesInput{
		CertificateStatuses: []acmtypes.CertificateStatus{acmtypes.CertificateStatusIssued},
		// Without this, ACM lists only RSA 2048.
		Includes: &acmtypes.Filters{KeyTypes: []acmtypes.KeyAlgorithm{
			acmtypes.KeyAlgorithmRsa1024, acmtypes.KeyAlgorithmRsa2048, acmtypes.KeyAlgorithmRsa3072, acmtypes.KeyAlgorithmRsa4096,
			acmtypes.KeyAlgorithmEcPrime256v1, acmtypes.KeyAlgorithmEcSecp384r1, acmtypes.KeyAlgorithmEcSecp521r1,
		}},
		MaxItems: new(int32(1000)),
	}), func(page *acm.ListCertificatesOutput) []acmtypes.CertificateSummary {
		return page.CertificateSummaryList
	})
	if err != nil {
		return lookup[map[string]string]{err: err}
	}
	var usable []certificateDetail
	for _, summary := range summaries {
		c := certificateDetail{
			arn: valueOf(summary.CertificateArn), status: certificateIssued,
			names: summary.SubjectAlternativeNameSummaries, notAfter: valueOf(summary.NotAfter),
		}
		if len(c.names) == 0 || valueOf(summary.HasAdditionalSubjectAlternativeNames) {
			detail := d.certificateDetail(ctx, c.arn)
			if detail.err != nil {
				return lookup[map[string]string]{err: detail.err}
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
	best := map[string]string{}
	for _, c := range slices.Backward(usable) {
		for _, name := range c.names {
			best[strings.ToLower(name)] = c.arn
		}
	}
	return found(best)
}
