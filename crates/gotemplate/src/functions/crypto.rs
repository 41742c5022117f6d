//! Digests, password hashes and AES.

use aws_lc_rs::cipher::{self, DecryptionContext, EncryptionContext, UnboundCipherKey};
use aws_lc_rs::{digest, hmac};
use base64::Engine;

use super::encoding::{BASE64, decode_base64};
use crate::Param::{IntNamed, Str};
use crate::{Error, Function, Result, Run, Value, fail};

const BCRYPT_COST: u32 = 10;
const CHEAPEST_BCRYPT_COST: u32 = 4;

pub(super) const FUNCTIONS: &[Function] =
    &[
        Function::new("sha1sum", &[Str], |_, a| Ok(checksum(&digest::SHA1_FOR_LEGACY_USE_ONLY, &a[0]))),
        Function::new("sha256sum", &[Str], |_, a| Ok(checksum(&digest::SHA256, &a[0]))),
        Function::new("sha512sum", &[Str], |_, a| Ok(checksum(&digest::SHA512, &a[0]))),
        Function::new("adler32sum", &[Str], |_, a| Ok(adler2::adler32_slice(a[0].bytes()).to_string().into())),
        Function::new("bcrypt", &[Str], |run, a| Ok(hash_password(run, a[0].bytes())?.into())),
        Function::new("htpasswd", &[Str, Str], |run, a| match a[0].text() {
            user if user.contains(':') => Ok(format!("invalid username: {user}").into()),
            user => Ok(format!("{user}:{}", hash_password(run, a[1].bytes())?).into()),
        }),
        Function::new("encryptAES", &[Str, Str], |run, a| {
            if a[1].is_true() { encrypt(run, &a[0], a[1].bytes()) } else { Ok("".into()) }
        }),
        Function::new("decryptAES", &[Str, Str], |_, a| {
            if a[1].is_true() { decrypt(&a[0], a[1].bytes()) } else { Ok("".into()) }
        }),
        Function::new("derivePassword", &[IntNamed("uint32"), Str, Str, Str, Str], |_, a| {
            derive_password(a[0].integer() as u32, &a[1].text(), a[2].bytes(), a[3].bytes(), a[4].bytes())
        }),
    ];

fn checksum(algorithm: &'static digest::Algorithm, text: &Value) -> Value {
    hex::encode(digest::digest(algorithm, text.bytes())).into()
}

fn hash_password(run: &mut Run, password: &[u8]) -> Result<String> {
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    let cost = if run.chance.wants_stand_in() { CHEAPEST_BCRYPT_COST } else { BCRYPT_COST };
    let hash = bcrypt::hash_with_salt(password, cost, random_block(run)?).map_err(Error::new)?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

fn random_block(run: &mut Run) -> Result<[u8; 16]> {
    run.chance.bytes(16)?.as_slice().try_into().map_err(Error::new)
}

/// The password itself, cut or padded with zeros.
fn aes_key(password: &Value) -> Result<UnboundCipherKey> {
    let mut key = password.bytes().to_vec();
    key.resize(cipher::AES_256_KEY_LEN, 0);
    UnboundCipherKey::new(&cipher::AES_256, &key).map_err(Error::new)
}

fn encrypt(run: &mut Run, password: &Value, text: &[u8]) -> Result<Value> {
    let (vector, mut data) = (random_block(run)?, text.to_vec());
    cipher::PaddedBlockEncryptingKey::cbc_pkcs7(aes_key(password)?)
        .and_then(|key| key.less_safe_encrypt(&mut data, EncryptionContext::Iv128(vector.into())))
        .map_err(Error::new)?;
    Ok(BASE64.encode([&vector, &data[..]].concat()).into())
}

fn decrypt(password: &Value, encoded: &[u8]) -> Result<Value> {
    let mut data = decode_base64(encoded)?;
    let Some((vector, blocks)) = data.split_first_chunk_mut::<16>() else { fail!("the text is too short") };
    cipher::PaddedBlockDecryptingKey::cbc_pkcs7(aes_key(password)?)
        .and_then(|key| key.decrypt(blocks, DecryptionContext::Iv128((*vector).into())))
        .map(|text| Value::from(&*text))
        .map_err(|_| Error::new("the password is wrong or the text is damaged"))
}

/// Version 3 of the Master Password algorithm.
fn derive_password(counter: u32, kind: &str, password: &[u8], user: &[u8], site: &[u8]) -> Result<Value> {
    let Some(shapes) = password_shapes(kind) else { return Ok(format!("cannot find password template {kind}").into()) };
    let scoped = |name: &[u8]| [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name].concat();
    let mut key = [0; 64];
    scrypt::scrypt(password, &scoped(user), &scrypt::Params::new(15, 8, 2).map_err(Error::new)?, &mut key)
        .map_err(Error::new)?;
    let seed =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[&scoped(site), &counter.to_be_bytes()[..]].concat());
    let (shapes, seed) = (shapes.split(' ').collect::<Vec<_>>(), seed.as_ref());
    let shape = shapes[usize::from(seed[0]) % shapes.len()];
    let pick = |(class, byte): (char, &u8)| character_class(class)[usize::from(*byte) % character_class(class).len()];
    Ok(shape.chars().zip(&seed[1..]).map(pick).collect::<Vec<u8>>().into())
}

fn password_shapes(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return None,
    })
}

fn character_class(class: char) -> &'static [u8] {
    const ALL: &[u8] = b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()";
    match class {
        'v' => &ALL[5..10],
        'C' => &ALL[10..31],
        'c' => &ALL[31..52],
        'a' => &ALL[..52],
        'n' => &ALL[52..62],
        'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => ALL,
    }
}
