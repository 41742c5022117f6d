//! Private keys and X.509 certificates.

use std::time::{Duration, SystemTime};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, RsaKeySize, SanType,
};

use super::encoding::decode_base64;
use crate::Param::{self, Int, List, Str};
use crate::{Error, Field, Function, Result, Run, StructType, Value, fail};

const CERTIFICATE: &StructType =
    &StructType::plain("sprig.certificate", &[Field::untagged("Cert"), Field::untagged("Key")]);
const SIGNER: Param = Param::Struct(CERTIFICATE.name);
const MOST_DAYS: i64 = 100_000;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("genPrivateKey", &[Str], |run, a| {
        let algorithm = match &*a[0].text() {
            "" | "rsa" => Algorithm::Rsa(RsaKeySize::_4096),
            "ecdsa" => Algorithm::Ecdsa,
            "ed25519" => Algorithm::Ed25519,
            "dsa" => fail!("keys of type \"dsa\" are not supported; use rsa, ecdsa or ed25519"),
            other => return Ok(format!("Unknown type {other}").into()),
        };
        Ok(key_text(&generate_key(run, algorithm)?)?.into())
    }),
    Function::new("genCA", &[Str, Int], |run, a| issue(run, authority(&a[0]), &a[1], None, None)),
    Function::new("genCAWithKey", &[Str, Int, Str], |run, a| issue(run, authority(&a[0]), &a[1], None, a.last())),
    Function::new("genSelfSignedCert", &[Str, List, List, Int], |run, a| issue(run, leaf(a)?, &a[3], None, None)),
    Function::new("genSelfSignedCertWithKey", &[Str, List, List, Int, Str], |run, a| {
        issue(run, leaf(a)?, &a[3], None, a.last())
    }),
    Function::new("genSignedCert", &[Str, List, List, Int, SIGNER], |run, a| {
        issue(run, leaf(a)?, &a[3], a.get(4), None)
    }),
    Function::new("genSignedCertWithKey", &[Str, List, List, Int, SIGNER, Str], |run, a| {
        issue(run, leaf(a)?, &a[3], a.get(4), a.last())
    }),
    Function::new("buildCustomCert", &[Str, Str], |_, a| {
        let pair = CERTIFICATE.of(vec![decode_base64(a[0].bytes())?.into(), decode_base64(a[1].bytes())?.into()]);
        issuer(&pair).map(|_| pair)
    }),
];

enum Algorithm {
    Rsa(RsaKeySize),
    Ecdsa,
    Ed25519,
}

fn generate_key(run: &mut Run, algorithm: Algorithm) -> Result<KeyPair> {
    match algorithm {
        _ if run.chance.wants_stand_in() => return seeded_key(run),
        Algorithm::Ed25519 => return seeded_key(run),
        Algorithm::Rsa(size) => KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size),
        Algorithm::Ecdsa => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
    }
    .map_err(Error::new)
}

/// An Ed25519 key, which costs microseconds. It and its signatures follow from the run's draws alone.
fn seeded_key(run: &mut Run) -> Result<KeyPair> {
    let pair = Ed25519KeyPair::from_seed_unchecked(&run.chance.bytes(32)?).map_err(Error::new)?;
    // OpenSSL cannot read the second version of PKCS #8.
    KeyPair::try_from(pair.to_pkcs8v1().map_err(Error::new)?.as_ref()).map_err(Error::new)
}

/// PEM in the forms that Sprig writes: PKCS #1 for RSA, SEC 1 for ECDSA, and PKCS #8 for the rest.
fn key_text(key: &KeyPair) -> Result<String> {
    let block = if key.is_compatible(&rcgen::PKCS_RSA_SHA256) {
        // A key that was read from PKCS #1 is kept in that form.
        let wrapped = pkcs8::PrivateKeyInfoRef::try_from(key.serialized_der());
        pem::Pem::new("RSA PRIVATE KEY", wrapped.map_or(key.serialized_der(), |info| info.private_key.as_bytes()))
    } else if let Ok(pair) = EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_ASN1_SIGNING, key.serialized_der()) {
        pem::Pem::new("EC PRIVATE KEY", pair.private_key().as_der().map_err(Error::new)?.as_ref())
    } else {
        pem::Pem::new("PRIVATE KEY", key.serialized_der())
    };
    Ok(pem::encode_config(&block, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF)))
}

fn parse_key(text: &Value) -> Result<KeyPair> {
    KeyPair::from_pem(&text.text()).map_err(|error| Error::new(format!("cannot read the private key: {error}")))
}

fn issuer(certificate: &Value) -> Result<Issuer<'static, KeyPair>> {
    Issuer::from_ca_cert_pem(&certificate.part(0).text(), parse_key(&certificate.part(1))?)
        .map_err(|error| Error::new(format!("cannot read the certificate: {error}")))
}

fn subject(common_name: &Value) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    if common_name.is_true() {
        params.distinguished_name.push(DnType::CommonName, common_name.text());
    }
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    params
}

fn authority(common_name: &Value) -> CertificateParams {
    let mut params = subject(common_name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages.push(KeyUsagePurpose::KeyCertSign);
    params
}

/// From a common name, a list of addresses and a list of host names.
fn leaf(arguments: &[Value]) -> Result<CertificateParams> {
    let mut params = subject(&arguments[0]);
    for name in arguments[2].items()?.iter() {
        let Value::Str(name) = name else { fail!("a host name has type {}; should be string", name.type_name()) };
        params.subject_alt_names.push(SanType::DnsName(name.to_string().try_into().map_err(Error::new)?));
    }
    for address in arguments[1].items()?.iter().map(Value::text) {
        let Ok(parsed) = address.parse() else { fail!("{address:?} is not an IP address") };
        params.subject_alt_names.push(SanType::IpAddress(parsed));
    }
    Ok(params)
}

fn issue(
    run: &mut Run,
    mut params: CertificateParams,
    days: &Value,
    signer: Option<&Value>,
    key: Option<&Value>,
) -> Result<Value> {
    let key = key.map_or_else(|| generate_key(run, Algorithm::Rsa(RsaKeySize::_2048)), parse_key)?;
    let now = SystemTime::from(run.chance.now());
    let lifetime = Duration::from_hours(24 * days.integer().clamp(-MOST_DAYS, MOST_DAYS).unsigned_abs());
    params.not_before = now.into();
    params.not_after = if days.integer() < 0 { now - lifetime } else { now + lifetime }.into();
    params.serial_number = Some(run.chance.bytes(16)?.into());
    params.use_authority_key_identifier_extension = signer.is_some();
    let certificate = match signer {
        Some(signer) => params.signed_by(&key, &issuer(signer)?),
        None => params.self_signed(&key),
    };
    Ok(CERTIFICATE.of(vec![certificate.map_err(Error::new)?.pem().into(), key_text(&key)?.into()]))
}
