"""What an unlabelled log says: its class mix, whether that is label shift, and what to do."""
