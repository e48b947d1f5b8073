//! What a change does to a gene, in the terms of the Sequence Ontology.

macro_rules! consequences {
    ($($name:ident $term:literal)*) => {
        /// The gravest first, in the order that Ensembl gives them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Consequence { $($name),* }

        impl Consequence {
            /// The term of each, by its number.
            pub const TERMS: &[&str] = &[$($term),*];
        }
    };
}

consequences! {
    Ablation "transcript_ablation"
    SpliceAcceptor "splice_acceptor_variant"
    SpliceDonor "splice_donor_variant"
    StopGained "stop_gained"
    Frameshift "frameshift_variant"
    StopLost "stop_lost"
    StartLost "start_lost"
    Truncation "feature_truncation"
    InframeInsertion "inframe_insertion"
    InframeDeletion "inframe_deletion"
    Missense "missense_variant"
    StartRetained "start_retained_variant"
    StopRetained "stop_retained_variant"
    Synonymous "synonymous_variant"
    FivePrime "5_prime_UTR_variant"
    ThreePrime "3_prime_UTR_variant"
    NonCoding "non_coding_transcript_exon_variant"
    Intron "intron_variant"
    Upstream "upstream_gene_variant"
    Downstream "downstream_gene_variant"
    Intergenic "intergenic_variant"
}

impl Consequence {
    /// Whether a whole protein is no longer made. A lost stop only adds to it.
    pub(super) fn is_loss(self) -> bool {
        self <= Self::Truncation && self != Self::StopLost
    }

    pub(super) fn alters_protein(self) -> bool {
        self <= Self::Missense
    }

    pub(super) fn is_outside(self) -> bool {
        self >= Self::Upstream
    }
}
