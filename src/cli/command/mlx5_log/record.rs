//! The JSON records that are no descriptor.

use serde::Serialize;

use crate::log::Failure;

#[derive(Serialize)]
#[serde(tag = "layout", content = "fields")]
pub enum Record {
    #[serde(rename = "mlx5.error_line")]
    ErrorLine {
        #[serde(skip_serializing_if = "Option::is_none")]
        syndrome: Option<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        vendor_err_synd: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        qpn: Option<u32>,
    },
    /// The bytes of a WQE that no table explains.
    #[serde(rename = "mlx5.opaque")]
    Opaque { offset: usize, bytes: String },
}

impl From<Failure> for Record {
    fn from(Failure { status, syndrome, vendor_syndrome, qpn }: Failure) -> Self {
        let syndrome = syndrome.map(|syndrome| syndrome.0);
        Self::ErrorLine { syndrome, vendor_err_synd: vendor_syndrome, status, qpn }
    }
}
