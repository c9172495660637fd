//! Signs a request: the SHA-1 of its names and values, sorted bytewise and run together, and then the private key.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use glebe_core::{ExposeSecret, SecretString};

pub(super) fn sign(parameters: &BTreeMap<String, String>, private_key: &SecretString) -> String {
    let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    parameters.iter().flat_map(|(name, value)| [name, value]).for_each(|text| hash.update(text.as_bytes()));
    hash.update(private_key.expose_secret().as_bytes());
    hex::encode(hash.finish())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::wire::Operation;

    /// The examples of UCloud's API manual, and of its Go and Python SDKs.
    #[test]
    fn the_published_vectors_match() {
        let (public, private) =
            ("ucloudsomeone@example.com1296235120854146120", "46f09bb9fab4f12dfc160dae12273d5332b5debe");
        let listing =
            json!({ "PublicKey": public, "Action": "DescribeUHostInstance", "Limit": 10, "Region": "cn-bj2" });
        let create = json!({
            "PublicKey": public, "Action": "CreateUHostInstance", "CPU": 2, "ChargeType": "Month", "DiskSpace": 10,
            "ImageId": "f43736e1-65a5-4bea-ad2e-8a46e18883c2", "LoginMode": "Password", "Memory": 2048, "Name": "Host01",
            "Password": "VUNsb3VkLmNu", "Quantity": 1, "Region": "cn-bj2", "Zone": "cn-bj2-04",
        });
        let mut with_token = create.clone();
        with_token["SecurityToken"] = json!("some_stoken");
        let batch = json!({ "PublicKey": public, "Action": "AllocateBackendBatch", "Backends": (["foo", "bar", "42"].repeat(4)) });
        let cases = [
            (listing, private, "cba5cf5ec4d4233d206b1b54951e3787350a642f"),
            (create, private, "4f9ef5df2abab2c6fccd1e9515cb7e2df8c6bb65"),
            (with_token, private, "170c480ad176a247b324eb92a2cfe536aacfbd04"),
            (batch, private, "6bc32642779f8cb0bb3d3f128b1c0688abf9a1a3"),
            (json!({ "foo": "bar" }), "my_private_key", "634edc1bb957c0d65e5ab5494cf3b7784fbc87af"),
            (
                json!({ "foo": "bar", "PublicKey": "my_public_key" }),
                "my_private_key",
                "d4411ab30953fb0bbcb1e7313081f05e4e91a394",
            ),
        ];
        for (body, key, signature) in cases {
            let parameters = Operation::<(), ()>::new("").body(&body).request.parameters;
            assert_eq!(sign(&parameters, &key.into()), signature, "{body}");
        }
    }
}
